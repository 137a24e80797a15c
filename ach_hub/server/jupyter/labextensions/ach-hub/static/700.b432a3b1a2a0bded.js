"use strict";(self.rspackChunkach_hub=self.rspackChunkach_hub||[]).push([[700],{646(e,r,o){var n=o(601),a=o.n(n),t=o(314),i=(o.n(t))()(a());i.push([e.id,`#ach-panel {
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

.ach-version {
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
`,""]),o.d(r,{},{A:i})},314(e){e.exports=function(e){var r=[];return r.toString=function(){return this.map(function(r){var o="",n=void 0!==r[5];return r[4]&&(o+="@supports (".concat(r[4],") {")),r[2]&&(o+="@media ".concat(r[2]," {")),n&&(o+="@layer".concat(r[5].length>0?" ".concat(r[5]):""," {")),o+=e(r),n&&(o+="}"),r[2]&&(o+="}"),r[4]&&(o+="}"),o}).join("")},r.i=function(e,o,n,a,t){"string"==typeof e&&(e=[[null,e,void 0]]);var i={};if(n)for(var c=0;c<this.length;c++){var l=this[c][0];null!=l&&(i[l]=!0)}for(var p=0;p<e.length;p++){var s=[].concat(e[p]);n&&i[s[0]]||(void 0!==t&&(void 0===s[5]||(s[1]="@layer".concat(s[5].length>0?" ".concat(s[5]):""," {").concat(s[1],"}")),s[5]=t),o&&(s[2]&&(s[1]="@media ".concat(s[2]," {").concat(s[1],"}")),s[2]=o),a&&(s[4]?(s[1]="@supports (".concat(s[4],") {").concat(s[1],"}"),s[4]=a):s[4]="".concat(a)),r.push(s))}},r}},601(e){e.exports=function(e){return e[1]}},72(e){var r=[];function o(e){for(var o=-1,n=0;n<r.length;n++)if(r[n].identifier===e){o=n;break}return o}function n(e,n){for(var a={},t=[],i=0;i<e.length;i++){var c=e[i],l=n.base?c[0]+n.base:c[0],p=a[l]||0,s="".concat(l," ").concat(p);a[l]=p+1;var u=o(s),d={css:c[1],media:c[2],sourceMap:c[3],supports:c[4],layer:c[5]};if(-1!==u)r[u].references++,r[u].updater(d);else{var f=function(e,r){var o=r.domAPI(r);return o.update(e),function(r){r?(r.css!==e.css||r.media!==e.media||r.sourceMap!==e.sourceMap||r.supports!==e.supports||r.layer!==e.layer)&&o.update(e=r):o.remove()}}(d,n);n.byIndex=i,r.splice(i,0,{identifier:s,updater:f,references:1})}t.push(s)}return t}e.exports=function(e,a){var t=n(e=e||[],a=a||{});return function(e){e=e||[];for(var i=0;i<t.length;i++){var c=o(t[i]);r[c].references--}for(var l=n(e,a),p=0;p<t.length;p++){var s=o(t[p]);0===r[s].references&&(r[s].updater(),r.splice(s,1))}t=l}}},659(e){var r={};e.exports=function(e,o){var n=function(e){if(void 0===r[e]){var o=document.querySelector(e);if(window.HTMLIFrameElement&&o instanceof window.HTMLIFrameElement)try{o=o.contentDocument.head}catch(e){o=null}r[e]=o}return r[e]}(e);if(!n)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");n.appendChild(o)}},540(e){e.exports=function(e){var r=document.createElement("style");return e.setAttributes(r,e.attributes),e.insert(r,e.options),r}},56(e,r,o){e.exports=function(e){var r=o.nc;r&&e.setAttribute("nonce",r)}},206(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var r=e.insertStyleElement(e);return{update:function(o){var n,a,t;n="",o.supports&&(n+="@supports (".concat(o.supports,") {")),o.media&&(n+="@media ".concat(o.media," {")),(a=void 0!==o.layer)&&(n+="@layer".concat(o.layer.length>0?" ".concat(o.layer):""," {")),n+=o.css,a&&(n+="}"),o.media&&(n+="}"),o.supports&&(n+="}"),(t=o.sourceMap)&&"u">typeof btoa&&(n+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(t))))," */")),e.styleTagTransform(n,r,e.options)},remove:function(){var e;null===(e=r).parentNode||e.parentNode.removeChild(e)}}}},113(e){e.exports=function(e,r){if(r.styleSheet)r.styleSheet.cssText=e;else{for(;r.firstChild;)r.removeChild(r.firstChild);r.appendChild(document.createTextNode(e))}}},959(e,r,o){var n=o(72),a=o.n(n),t=o(206),i=o.n(t),c=o(659),l=o.n(c),p=o(56),s=o.n(p),u=o(540),d=o.n(u),f=o(113),h=o.n(f),v=o(646),b={};b.styleTagTransform=h(),b.setAttributes=s(),b.insert=l().bind(null,"head"),b.domAPI=i(),b.insertStyleElement=d(),a()(v.A,b),v.A&&v.A.locals&&v.A.locals}}]);