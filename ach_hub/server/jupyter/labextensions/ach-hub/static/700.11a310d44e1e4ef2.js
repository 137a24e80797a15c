"use strict";(self.rspackChunkach_hub=self.rspackChunkach_hub||[]).push([[700],{955(r,e,o){var a=o(601),n=o.n(a),t=o(314),i=(o.n(t))()(n());i.push([r.id,`.ach-verdicts {
  grid-area: footer;
  margin: 4px 0 0
    calc(var(--jp-cell-collapser-width) + var(--jp-cell-prompt-width));
  font: var(--jp-ui-font-size1) / 1.5 var(--jp-ui-font-family);
}
@media only screen and (width <= 760px) {
  .ach-verdicts {
    margin-left: var(--jp-cell-collapser-width);
  }
}
.ach-verdict {
  display: flex;
  gap: 8px;
  margin: 2px 0 0;
  padding: 3px 8px;
  border-left: 3px solid var(--jp-border-color1);
  color: var(--jp-ui-font-color2);
  overflow-wrap: anywhere;
}
.ach-verdict strong {
  font-weight: 600;
}
.ach-verdict code {
  font-family: var(--jp-code-font-family);
}
.ach-verdict-mark {
  flex: 0 0 1em;
  text-align: center;
}
.ach-verdict-right,
.ach-verdict-wrong {
  border-left-color: var(--ach-verdict-color);
  background: color-mix(in srgb, var(--ach-verdict-color) 12%, transparent);
  color: var(--jp-ui-font-color1);
}
.ach-verdict-right {
  --ach-verdict-color: var(--jp-success-color1);
}
.ach-verdict-wrong {
  --ach-verdict-color: var(--jp-warn-color1);
}

.ach-announcements {
  position: fixed;
  width: 1px;
  height: 1px;
  overflow: hidden;
  clip-path: inset(50%);
}

.ach-tally {
  display: flex;
  flex: 0 0 100%;
  flex-wrap: wrap;
  gap: 2px 10px;
  align-items: baseline;
  box-sizing: border-box;
  margin-top: -4px;
  padding: 0 0 6px calc(9px + 1.8em);
}
.ach-tally span {
  font-size: var(--jp-ui-font-size0);
}
`,""]),o.d(e,{},{A:i})},646(r,e,o){var a=o(601),n=o.n(a),t=o(314),i=o.n(t),p=o(955),c=o(161),l=o(293),s=i()(n());s.i(p.A),s.i(c.A),s.i(l.A),s.push([r.id,`#ach-panel {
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
.ach-change {
  margin: -8px 12px 10px;
}
.ach-tutorials {
  margin: 0 12px 10px;
  padding-left: 16px;
  overflow-wrap: anywhere;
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
  flex-wrap: wrap;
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

.ach-sources {
  display: flex;
  flex: 0 0 100%;
  flex-wrap: wrap;
  gap: 2px 10px;
  box-sizing: border-box;
  padding: 0 0 8px calc(9px + 1.8em);
  overflow-wrap: anywhere;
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

.ach-holders {
  margin: 6px 0;
  padding: 0;
  list-style: none;
  line-height: 1.6;
}
.ach-holders li {
  display: flex;
  gap: 8px;
  white-space: nowrap;
}
.ach-holders span:first-child {
  flex: 1;
  overflow: hidden;
  text-overflow: ellipsis;
}

.ach-packages {
  margin: 0;
  padding: 0;
  list-style: none;
  line-height: 1.6;
  overflow-wrap: anywhere;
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
.ach-report p + p {
  margin-top: 0.8em;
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

.ach-hand {
  margin-bottom: 8px;
}
.ach-hand [aria-pressed='true'] {
  border-color: var(--jp-warn-color1);
  box-shadow: inset 0 0 0 1px var(--jp-warn-color1);
  font-weight: 600;
}
#ach-panel summary {
  margin: 4px 0;
  cursor: pointer;
}
.ach-marks blockquote {
  margin: 4px 0;
  padding-left: 8px;
  border-left: 2px solid var(--jp-brand-color1);
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}
.ach-notice-info,
.ach-event {
  white-space: pre-line;
}
.ach-progress,
.ach-held {
  color: var(--jp-ui-font-color2);
  font-size: var(--jp-ui-font-size0);
  white-space: nowrap;
}
.ach-progress:not(:last-child) {
  margin-right: 8px;
}
.ach-progress-done {
  color: var(--jp-success-color1);
}
.ach-progress-stuck {
  color: var(--jp-error-color1);
}

.ach-dated {
  margin-bottom: 10px;
  overflow-wrap: anywhere;
}
.ach-receipt {
  margin: 4px 0;
}
.ach-receipt p {
  padding-left: 14px;
}
`,""]),o.d(e,{},{A:s})},161(r,e,o){var a=o(601),n=o.n(a),t=o(314),i=(o.n(t))()(n());i.push([r.id,`.ach-nsight {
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
:is(.ach-nsight-bar, .ach-nsight-warning) .ach-button {
  padding: 2px 8px;
}
.ach-nsight-warning {
  display: flex;
  gap: 8px;
  align-items: start;
  padding: 8px;
  border-bottom: var(--jp-border-width) solid var(--jp-border-color2);
  border-left: 4px solid var(--jp-warn-color1);
  background: var(--jp-layout-color2);
}
.ach-nsight-warning p {
  flex: 1;
  margin: 0;
  line-height: 1.4;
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
`,""]),o.d(e,{},{A:i})},293(r,e,o){var a=o(601),n=o.n(a),t=o(314),i=(o.n(t))()(n());i.push([r.id,`.ach-page {
  overflow: auto;
  padding: 8px 24px 48px;
  outline: none;
}
.ach-page .jp-RenderedHTMLCommon {
  max-width: 54em;
  margin: 0 auto;
  padding: 0;
}
.ach-page .jp-RenderedHTMLCommon :is(p, dl, details, figure) {
  margin: 0 0 1em;
}
.ach-page .jp-RenderedHTMLCommon li > p:last-child {
  margin-bottom: 0.25em;
}
.ach-page .jp-RenderedHTMLCommon :is(td, th) {
  max-width: none;
  text-align: left;
}
.ach-page .jp-RenderedHTMLCommon :is(td, th) > p:last-child {
  margin: 0;
}
.ach-page .jp-RenderedHTMLCommon table {
  table-layout: auto;
}
/* Diagrams are mostly black lines on nothing. */
.ach-page .jp-RenderedHTMLCommon img {
  background: white;
}
.ach-page .jp-RenderedHTMLCommon .highlight pre {
  overflow-x: auto;
  margin: 0 0 1em;
  padding: 8px 12px;
  border: var(--jp-border-width) solid var(--jp-cell-editor-border-color);
  background: var(--jp-cell-editor-background);
  white-space: pre;
}
.ach-page .highlight .hll {
  display: block;
  background: color-mix(in srgb, var(--jp-warn-color2) 22%, transparent);
}
.ach-page .jp-RenderedHTMLCommon .ach-caption {
  margin: 0 0 2px;
  font-size: var(--jp-ui-font-size1);
}
.ach-page .jp-RenderedHTMLCommon :is(.ach-box, .system-message) {
  display: flow-root;
  margin: 0 0 1em;
  padding: 8px 12px 0;
  border: var(--jp-border-width) solid var(--jp-border-color2);
  border-left: 4px solid var(--ach-box-color, var(--jp-brand-color1));
  border-radius: var(--jp-border-radius);
}
.ach-box-warning,
.ach-box-caution,
.ach-box-danger,
.ach-box-error,
.system-message {
  --ach-box-color: var(--jp-warn-color1);
}
.ach-box-challenge,
.ach-box-exercise,
.ach-box-solution {
  --ach-box-color: var(--jp-success-color1);
}
.ach-page .jp-RenderedHTMLCommon .ach-title {
  margin-bottom: 8px;
  font-weight: 600;
}
.ach-page summary {
  cursor: pointer;
}
.ach-page-button .jp-ToolbarButtonComponent-label {
  padding: 0 4px;
}
.ach-tab-bar {
  display: flex;
  flex-wrap: wrap;
  margin-bottom: 8px;
  border-bottom: var(--jp-border-width) solid var(--jp-border-color1);
}
.ach-tab-bar button {
  padding: 4px 12px;
  border: none;
  background: none;
  color: var(--jp-content-font-color1);
  font: inherit;
  cursor: pointer;
}
.ach-tab-bar button[aria-pressed='true'] {
  box-shadow: inset 0 -3px var(--jp-brand-color1);
}
`,""]),o.d(e,{},{A:i})},314(r){r.exports=function(r){var e=[];return e.toString=function(){return this.map(function(e){var o="",a=void 0!==e[5];return e[4]&&(o+="@supports (".concat(e[4],") {")),e[2]&&(o+="@media ".concat(e[2]," {")),a&&(o+="@layer".concat(e[5].length>0?" ".concat(e[5]):""," {")),o+=r(e),a&&(o+="}"),e[2]&&(o+="}"),e[4]&&(o+="}"),o}).join("")},e.i=function(r,o,a,n,t){"string"==typeof r&&(r=[[null,r,void 0]]);var i={};if(a)for(var p=0;p<this.length;p++){var c=this[p][0];null!=c&&(i[c]=!0)}for(var l=0;l<r.length;l++){var s=[].concat(r[l]);a&&i[s[0]]||(void 0!==t&&(void 0===s[5]||(s[1]="@layer".concat(s[5].length>0?" ".concat(s[5]):""," {").concat(s[1],"}")),s[5]=t),o&&(s[2]&&(s[1]="@media ".concat(s[2]," {").concat(s[1],"}")),s[2]=o),n&&(s[4]?(s[1]="@supports (".concat(s[4],") {").concat(s[1],"}"),s[4]=n):s[4]="".concat(n)),e.push(s))}},e}},601(r){r.exports=function(r){return r[1]}},72(r){var e=[];function o(r){for(var o=-1,a=0;a<e.length;a++)if(e[a].identifier===r){o=a;break}return o}function a(r,a){for(var n={},t=[],i=0;i<r.length;i++){var p=r[i],c=a.base?p[0]+a.base:p[0],l=n[c]||0,s="".concat(c," ").concat(l);n[c]=l+1;var d=o(s),h={css:p[1],media:p[2],sourceMap:p[3],supports:p[4],layer:p[5]};if(-1!==d)e[d].references++,e[d].updater(h);else{var g=function(r,e){var o=e.domAPI(e);return o.update(r),function(e){e?(e.css!==r.css||e.media!==r.media||e.sourceMap!==r.sourceMap||e.supports!==r.supports||e.layer!==r.layer)&&o.update(r=e):o.remove()}}(h,a);a.byIndex=i,e.splice(i,0,{identifier:s,updater:g,references:1})}t.push(s)}return t}r.exports=function(r,n){var t=a(r=r||[],n=n||{});return function(r){r=r||[];for(var i=0;i<t.length;i++){var p=o(t[i]);e[p].references--}for(var c=a(r,n),l=0;l<t.length;l++){var s=o(t[l]);0===e[s].references&&(e[s].updater(),e.splice(s,1))}t=c}}},659(r){var e={};r.exports=function(r,o){var a=function(r){if(void 0===e[r]){var o=document.querySelector(r);if(window.HTMLIFrameElement&&o instanceof window.HTMLIFrameElement)try{o=o.contentDocument.head}catch(r){o=null}e[r]=o}return e[r]}(r);if(!a)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");a.appendChild(o)}},540(r){r.exports=function(r){var e=document.createElement("style");return r.setAttributes(e,r.attributes),r.insert(e,r.options),e}},56(r,e,o){r.exports=function(r){var e=o.nc;e&&r.setAttribute("nonce",e)}},206(r){r.exports=function(r){if("u"<typeof document)return{update:function(){},remove:function(){}};var e=r.insertStyleElement(r);return{update:function(o){var a,n,t;a="",o.supports&&(a+="@supports (".concat(o.supports,") {")),o.media&&(a+="@media ".concat(o.media," {")),(n=void 0!==o.layer)&&(a+="@layer".concat(o.layer.length>0?" ".concat(o.layer):""," {")),a+=o.css,n&&(a+="}"),o.media&&(a+="}"),o.supports&&(a+="}"),(t=o.sourceMap)&&"u">typeof btoa&&(a+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(t))))," */")),r.styleTagTransform(a,e,r.options)},remove:function(){var r;null===(r=e).parentNode||r.parentNode.removeChild(r)}}}},113(r){r.exports=function(r,e){if(e.styleSheet)e.styleSheet.cssText=r;else{for(;e.firstChild;)e.removeChild(e.firstChild);e.appendChild(document.createTextNode(r))}}},959(r,e,o){var a=o(72),n=o.n(a),t=o(206),i=o.n(t),p=o(659),c=o.n(p),l=o(56),s=o.n(l),d=o(540),h=o.n(d),g=o(113),u=o.n(g),f=o(646),v={};v.styleTagTransform=u(),v.setAttributes=s(),v.insert=c().bind(null,"head"),v.domAPI=i(),v.insertStyleElement=h(),n()(f.A,v),f.A&&f.A.locals&&f.A.locals}}]);