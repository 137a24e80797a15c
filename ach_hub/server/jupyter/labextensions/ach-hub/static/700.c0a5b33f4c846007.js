"use strict";(self.rspackChunkach_hub=self.rspackChunkach_hub||[]).push([[700],{646(e,o,r){var a=r(601),t=r.n(a),n=r(314),i=r.n(n),c=r(161),l=i()(t());l.i(c.A),l.push([e.id,`#ach-panel {
  min-width: var(--jp-sidebar-min-width);
  overflow-y: auto;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font-size: var(--jp-ui-font-size1);
}
#ach-panel h2 {
  margin: 12px;
  font-size: var(--jp-ui-font-size2);
  line-height: 1.3;
}
#ach-panel h3 {
  margin: 0 0 6px;
  color: var(--jp-ui-font-color2);
  font-size: var(--jp-ui-font-size0);
  letter-spacing: 1px;
  text-transform: uppercase;
}
#ach-panel section {
  padding: 10px 12px;
  border-top: var(--jp-border-width) solid var(--jp-border-color2);
}
#ach-panel p {
  margin: 4px 0;
  overflow-wrap: anywhere;
}
#ach-panel .jp-HTMLSelect {
  position: relative;
  margin: 0 12px 8px;
}
#ach-panel .jp-HTMLSelect select {
  width: 100%;
  height: 28px;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  border-radius: var(--jp-border-radius);
  color: var(--jp-ui-font-color1);
  text-overflow: ellipsis;
}
#ach-panel :focus-visible {
  outline: 2px solid var(--jp-brand-color1);
  outline-offset: -2px;
}
#ach-panel button:disabled {
  color: var(--jp-ui-font-color3);
  cursor: default;
  text-decoration: none;
}

.ach-detail {
  color: var(--jp-ui-font-color2);
  font-size: var(--jp-ui-font-size0);
}

.ach-steps {
  display: flex;
  gap: 4px;
  margin: 0 12px;
}
.ach-steps > * {
  flex: 1;
}
.ach-button,
.ach-lesson,
.ach-link {
  border: none;
  background: none;
  color: inherit;
  font: inherit;
  cursor: pointer;
}
.ach-button {
  padding: 4px 6px;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  border-radius: var(--jp-border-radius);
}
.ach-button:enabled:hover,
.ach-lessons li:hover {
  background: var(--jp-layout-color2);
}
.ach-link,
a.ach-link {
  padding: 0;
  color: var(--jp-content-link-color);
  text-align: left;
}
.ach-link:hover {
  text-decoration: underline;
}

.ach-lessons {
  margin: 8px 0;
  padding: 0;
  counter-reset: lesson;
  list-style: none;
}
.ach-lessons li {
  display: flex;
  align-items: baseline;
  padding-right: 12px;
  border-left: 3px solid transparent;
  counter-increment: lesson;
}
.ach-lessons li[aria-current] {
  border-left-color: var(--jp-brand-color1);
  background: var(--jp-layout-color2);
}
.ach-lessons .ach-link {
  font-size: var(--jp-ui-font-size0);
}
.ach-lesson {
  display: flex;
  flex: 1;
  padding: 6px 6px 6px 9px;
  overflow-wrap: anywhere;
  text-align: left;
}
.ach-lesson::before {
  flex: 0 0 1.8em;
  color: var(--jp-ui-font-color2);
  content: counter(lesson) / '';
}

.ach-notice {
  margin: 8px 12px;
  padding: 6px 8px;
  border-left: 3px solid var(--jp-info-color1);
  background: var(--jp-layout-color2);
  overflow-wrap: anywhere;
}
.ach-notice-warning {
  border-left-color: var(--jp-warn-color1);
}

.ach-gpu .ach-notice {
  margin: 8px 0;
}
.ach-memory {
  position: relative;
  height: 8px;
  overflow: hidden;
  border-radius: var(--jp-border-radius);
  background: var(--jp-layout-color2);
}
.ach-memory div {
  position: absolute;
  height: 100%;
  background: var(--jp-layout-color4);
}
.ach-memory div:last-child {
  background: var(--jp-brand-color1);
}

.ach-busy {
  padding: 24px 32px;
  border: none;
  outline: none;
  box-shadow: var(--jp-elevation-z20);
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size2) var(--jp-ui-font-family);
}
.ach-report {
  max-width: 640px;
  overflow-wrap: anywhere;
}
.ach-report ul {
  margin: 0;
  padding-left: 1.2em;
  line-height: 1.6;
}
.jp-Dialog-body label.ach-backup {
  display: flex;
  gap: 10px;
  align-items: baseline;
  margin: 8px 0;
  line-height: 1.5;
}
.ach-backup span {
  flex: 1;
}
.jp-Dialog-body .ach-backup input {
  width: auto;
  height: auto;
  appearance: auto;
}
`,""]),r.d(o,{},{A:l})},161(e,o,r){var a=r(601),t=r.n(a),n=r(314),i=(r.n(n))()(t());i.push([e.id,`.ach-nsight {
  display: flex;
  flex-direction: column;
  min-width: 240px;
  min-height: 200px;
  outline: none;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font-size: var(--jp-ui-font-size1);
}
/* A frame that is not displayed has no size, and NVIDIA's streamers don't survive that. */
.ach-nsight.lm-Widget.lm-mod-hidden {
  display: flex !important;
  visibility: hidden;
}
.ach-nsight-bar {
  display: flex;
  flex: 0 0 32px;
  gap: 8px;
  align-items: center;
  padding: 0 8px;
  border-bottom: var(--jp-border-width) solid var(--jp-border-color2);
  white-space: nowrap;
}
.ach-nsight-bar :is(strong, span) {
  overflow: hidden;
  text-overflow: ellipsis;
}
.ach-nsight-bar span {
  flex: 1;
  color: var(--jp-ui-font-color2);
}
.ach-nsight-bar .ach-button {
  padding: 2px 8px;
}
.ach-nsight-stage {
  position: relative;
  flex: 1;
  overflow: auto hidden;
}
.ach-nsight-stage > * {
  position: absolute;
  inset: 0;
  box-sizing: border-box;
  width: 100%;
  height: 100%;
  border: none;
}
.ach-nsight iframe {
  width: calc(100% / var(--ach-zoom, 1));
  min-width: var(--ach-least-width);
  height: calc(100% / var(--ach-zoom, 1));
  transform: scale(var(--ach-zoom, 1));
  transform-origin: 0 0;
}
/* Or the frame takes the pointer while a tab or a splitter is dragged over it. */
.lm-mod-override-cursor .ach-nsight iframe {
  pointer-events: none;
}
.ach-nsight-cover {
  display: flex;
  flex-direction: column;
  align-items: center;
  justify-content: safe center;
  overflow: auto;
  padding: 16px;
  background: var(--jp-layout-color1);
  font-size: var(--jp-ui-font-size2);
  text-align: center;
}
.ach-nsight-cover > * {
  max-width: min(100%, 40em);
  margin: 8px 0;
  overflow-wrap: anywhere;
}
.ach-nsight-cover pre {
  max-height: 50%;
  overflow: auto;
  padding: 8px;
  background: var(--jp-layout-color2);
  font-size: var(--jp-code-font-size);
  text-align: left;
  white-space: pre-wrap;
}
.ach-nsight-cover progress {
  width: 240px;
}
.ach-nsight-cover .ach-button {
  margin: 4px;
  padding: 6px 12px;
}

.ach-recent {
  display: flex;
  gap: 8px;
  align-items: baseline;
  justify-content: space-between;
}
.ach-recent span {
  color: var(--jp-ui-font-color2);
  font-size: var(--jp-ui-font-size0);
  white-space: nowrap;
}
`,""]),r.d(o,{},{A:i})},314(e){e.exports=function(e){var o=[];return o.toString=function(){return this.map(function(o){var r="",a=void 0!==o[5];return o[4]&&(r+="@supports (".concat(o[4],") {")),o[2]&&(r+="@media ".concat(o[2]," {")),a&&(r+="@layer".concat(o[5].length>0?" ".concat(o[5]):""," {")),r+=e(o),a&&(r+="}"),o[2]&&(r+="}"),o[4]&&(r+="}"),r}).join("")},o.i=function(e,r,a,t,n){"string"==typeof e&&(e=[[null,e,void 0]]);var i={};if(a)for(var c=0;c<this.length;c++){var l=this[c][0];null!=l&&(i[l]=!0)}for(var s=0;s<e.length;s++){var p=[].concat(e[s]);a&&i[p[0]]||(void 0!==n&&(void 0===p[5]||(p[1]="@layer".concat(p[5].length>0?" ".concat(p[5]):""," {").concat(p[1],"}")),p[5]=n),r&&(p[2]&&(p[1]="@media ".concat(p[2]," {").concat(p[1],"}")),p[2]=r),t&&(p[4]?(p[1]="@supports (".concat(p[4],") {").concat(p[1],"}"),p[4]=t):p[4]="".concat(t)),o.push(p))}},o}},601(e){e.exports=function(e){return e[1]}},72(e){var o=[];function r(e){for(var r=-1,a=0;a<o.length;a++)if(o[a].identifier===e){r=a;break}return r}function a(e,a){for(var t={},n=[],i=0;i<e.length;i++){var c=e[i],l=a.base?c[0]+a.base:c[0],s=t[l]||0,p="".concat(l," ").concat(s);t[l]=s+1;var d=r(p),h={css:c[1],media:c[2],sourceMap:c[3],supports:c[4],layer:c[5]};if(-1!==d)o[d].references++,o[d].updater(h);else{var u=function(e,o){var r=o.domAPI(o);return r.update(e),function(o){o?(o.css!==e.css||o.media!==e.media||o.sourceMap!==e.sourceMap||o.supports!==e.supports||o.layer!==e.layer)&&r.update(e=o):r.remove()}}(h,a);a.byIndex=i,o.splice(i,0,{identifier:p,updater:u,references:1})}n.push(p)}return n}e.exports=function(e,t){var n=a(e=e||[],t=t||{});return function(e){e=e||[];for(var i=0;i<n.length;i++){var c=r(n[i]);o[c].references--}for(var l=a(e,t),s=0;s<n.length;s++){var p=r(n[s]);0===o[p].references&&(o[p].updater(),o.splice(p,1))}n=l}}},659(e){var o={};e.exports=function(e,r){var a=function(e){if(void 0===o[e]){var r=document.querySelector(e);if(window.HTMLIFrameElement&&r instanceof window.HTMLIFrameElement)try{r=r.contentDocument.head}catch(e){r=null}o[e]=r}return o[e]}(e);if(!a)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");a.appendChild(r)}},540(e){e.exports=function(e){var o=document.createElement("style");return e.setAttributes(o,e.attributes),e.insert(o,e.options),o}},56(e,o,r){e.exports=function(e){var o=r.nc;o&&e.setAttribute("nonce",o)}},206(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var o=e.insertStyleElement(e);return{update:function(r){var a,t,n;a="",r.supports&&(a+="@supports (".concat(r.supports,") {")),r.media&&(a+="@media ".concat(r.media," {")),(t=void 0!==r.layer)&&(a+="@layer".concat(r.layer.length>0?" ".concat(r.layer):""," {")),a+=r.css,t&&(a+="}"),r.media&&(a+="}"),r.supports&&(a+="}"),(n=r.sourceMap)&&"u">typeof btoa&&(a+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(n))))," */")),e.styleTagTransform(a,o,e.options)},remove:function(){var e;null===(e=o).parentNode||e.parentNode.removeChild(e)}}}},113(e){e.exports=function(e,o){if(o.styleSheet)o.styleSheet.cssText=e;else{for(;o.firstChild;)o.removeChild(o.firstChild);o.appendChild(document.createTextNode(e))}}},959(e,o,r){var a=r(72),t=r.n(a),n=r(206),i=r.n(n),c=r(659),l=r.n(c),s=r(56),p=r.n(s),d=r(540),h=r.n(d),u=r(113),f=r.n(u),v=r(646),g={};g.styleTagTransform=f(),g.setAttributes=p(),g.insert=l().bind(null,"head"),g.domAPI=i(),g.insertStyleElement=h(),t()(v.A,g),v.A&&v.A.locals&&v.A.locals}}]);